-- A stream's entries from `first` to `last`, read `step` at a time until they weigh `budget` bytes; whether there may be
-- more; and their weight. An entry weighs a kilobyte more than it holds, so that many small ones do not hold Redis up.
local function range(stream, first, last, step, budget)
  local entries, weight = {}, 0
  while weight < budget do
    local some = redis.call('XRANGE', stream, first, last, 'COUNT', step)
    for _, entry in ipairs(some) do
      entries[#entries + 1] = entry
      weight = weight + 1024
      for _, word in ipairs(entry[2]) do weight = weight + #word end
    end
    if #some < step + 0 or some[#some][1] == last then return entries, false, weight end
    first = '(' .. some[#some][1]
  end
  return entries, true, weight
end
