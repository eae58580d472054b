-- For wrk: sends each signed comment once. Its arguments are two files: the payload with %s for
-- each part that differs, and a line "ITEM ID SIGNATURE" for each comment.
local template, next_line

function init(args)
  template = io.open(args[1]):read("*a")
  next_line = io.lines(args[2])
end

function request()
  local line = assert(next_line(), "the signed comments ran out; raise SIGNED")
  local item, id, signature = line:match("(%S+) (%S+) (%S+)")
  return wrk.format("POST", nil, {
    ["Content-Type"] = "application/json",
    ["X-GitHub-Event"] = "issue_comment",
    ["X-GitHub-Delivery"] = "delivery-" .. id,
    ["X-Hub-Signature-256"] = signature,
  }, template:format(item, id, id))
end

function done(summary)
  print(summary.requests, summary.errors.status, summary.duration)
end
