-- The bytes in keys that Redis will still hold in a day, in any of its databases.
local total = 0
for database = 0, 15 do
    redis.call('SELECT', database)
    for _, key in ipairs(redis.call('KEYS', '*')) do
        local seconds = redis.call('TTL', key)
        if seconds == -1 or seconds > 86400 then
            total = total + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0)
        end
    end
end
return total
