-- Those of the keys that have an expiry.
local found = {}
for _, key in ipairs(KEYS) do
    if redis.call('TTL', key) >= 0 then
        found[#found + 1] = key
    end
end
return found
