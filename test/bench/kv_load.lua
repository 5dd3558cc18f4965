-- For wrk: nine reads to one write of 100 bytes, over 1,000 keys. Prints its result as JSON.

local requests = {}
local sent = 0

function init()
    for i = 0, 9999 do
        local path = "/keys/" .. (i * 7 + math.floor(i / 1000)) % 1000
        requests[i] = i % 10 == 0 and wrk.format("PUT", path, nil, string.rep("x", 100))
            or wrk.format("GET", path)
    end
end

function request()
    sent = sent + 1
    return requests[sent % 10000]
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format(
        '{"requests": %d, "seconds": %f, "p99_us": %d, "refused": %d, "errors": %d}',
        summary.requests, summary.duration / 1e6, latency:percentile(99), errors.status,
        errors.connect + errors.read + errors.write + errors.timeout))
end
