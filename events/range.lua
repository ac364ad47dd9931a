-- A stream's entries from `first` to `last`, read `step` at a time until they weigh `budget` bytes; whether there may be
-- more; and their bytes. An entry weighs a kilobyte more than it holds, so that many small ones do not hold Redis up.
local function range(stream, first, last, step, budget)
  local entries, bytes = {}, 0
  while bytes + 1024 * #entries < budget do
    local some = redis.call('XRANGE', stream, first, last, 'COUNT', step)
    for _, entry in ipairs(some) do
      entries[#entries + 1] = entry
      for _, word in ipairs(entry[2]) do bytes = bytes + #word end
    end
    if #some < step + 0 or some[#some][1] == last then return entries, false, bytes end
    first = '(' .. some[#some][1]
  end
  return entries, true, bytes
end
