"""What stands between the product and the routes: faults, both rate limits, the request log."""

import math
import time

from routing import Refusal


class Traffic:
    def __init__(self):
        self.log = []
        self.faults = []
        self.latency = 0.0
        self.limit = self.remaining = 5000
        self.reset_at = math.ceil(time.time()) + 3600
        self.throttled_until = 0.0
        self.sends_retry_after = True

    def take_fault(self, method, path):
        """The first fault that applies. Its `times` counts matching requests."""
        for fault in self.faults:
            if fault.get("method", method) != method or fault.get("path", "") not in path:
                continue
            if fault.get("times", 1) > 0:
                if "times" in fault:
                    fault["times"] -= 1
                return fault
        return {}

    def admit(self):
        now = time.time()
        if now >= self.reset_at:
            self.remaining, self.reset_at = self.limit, math.ceil(now) + 3600
        if now < self.throttled_until:
            wait = {"Retry-After": math.ceil(self.throttled_until - now)}
            headers = wait if self.sends_retry_after else {}
            raise Refusal(403, "You have exceeded a secondary rate limit.", headers=headers)
        if self.remaining == 0:
            raise Refusal(403, "API rate limit exceeded for user.")

    def quota_headers(self, path):
        return {
            "X-RateLimit-Limit": self.limit,
            "X-RateLimit-Remaining": self.remaining,
            "X-RateLimit-Reset": self.reset_at,
            "X-RateLimit-Resource": "graphql" if path == "/graphql" else "core",
        }
