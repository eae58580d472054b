"""Uploads, as GitHub serves those of a private repository.

The web host answers a classic token with a redirect to a signed address on another host, which
refuses a request that still bears a token. It answers 404 to any other token, for which only
`POST /markdown` gives the signed address. `localhost` plays that other host.
"""

import re

from routing import Refusal, Reply, route
from state import found


def attach(server, name, hex_start, size=0, classic=True):
    """The file is those bytes, padded to `size`. Returns its address."""
    data = bytes.fromhex(hex_start).ljust(size, b"\0")
    server.site.uploads[name] = {"data": data, "classic": classic}
    return f"https://github.com/user-attachments/assets/{name}"


def signed(site, name):
    return f"{site.url.replace('127.0.0.1', 'localhost')}/_blob/uploads/{name}?a=1&jwt=signed"


@route("GET", "/user-attachments/assets/{name}")
def get_upload(request, name):
    if not found(request.site.uploads.get(name))["classic"]:
        raise Refusal(404, "Not Found")
    return Reply(status=302, headers={"Location": signed(request.site, name)})


@route("GET", "/_blob/uploads/{name}")
def upload_blob(request, name):
    if request.login:
        raise Refusal(400, "Only one auth mechanism allowed")
    if request.query.get("jwt") != "signed":
        raise Refusal(404, "Not Found")
    return Reply(request.site.uploads[name]["data"], headers={"Content-Type": "image/png"})


@route("POST", "/markdown")
def render(request):
    """Renders images only."""
    request.site.repo(request.need("context"))

    def image(match):
        name = match[1].rpartition("/user-attachments/assets/")[2]
        source = signed(request.site, name) if name in request.site.uploads else match[1]
        source = source.replace("&", "&amp;")
        return f'<a target="_blank" href="{source}"><img src="{source}" alt=""></a>'

    return "<p>" + re.sub(r"!\[[^\]]*\]\(<?([^)>]+)>?\)", image, request.need("text")) + "</p>"
