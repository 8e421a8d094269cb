-- Whether any list or set, whatever its name, holds a job with the number ARGV[1].
local read = {list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1}, set = {'SMEMBERS'}}
for _, key in ipairs(redis.call('KEYS', '*')) do
    local how = read[redis.call('TYPE', key).ok]
    for _, job in ipairs(how and redis.call(how[1], key, unpack(how, 2)) or {}) do
        if string.find(job, '%f[%d]' .. ARGV[1] .. '%f[%D]') then return 1 end
    end
end
return 0
