-- A stream's entries from `first` to `last`, read `step` at a time until they weigh `budget` bytes, and whether there
-- may be more. An entry weighs a kilobyte more than it holds, so that many small ones do not hold Redis up either.
local function range(stream, first, last, step, budget)
  local entries = {}
  while budget > 0 do
    local some = redis.call('XRANGE', stream, first, last, 'COUNT', step)
    for _, entry in ipairs(some) do
      entries[#entries + 1] = entry
      budget = budget - 1024
      for _, word in ipairs(entry[2]) do budget = budget - #word end
    end
    if #some < step + 0 or some[#some][1] == last then return entries, false end
    first = '(' .. some[#some][1]
  end
  return entries, true
end
