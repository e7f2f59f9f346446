-- Sieves primes, counts the solutions of the queens puzzle and finds an edit distance.
local function primes(limit)
  local composite, found = {}, 0
  for n = 1, limit do composite[n] = false end
  for n = 2, limit do
    if not composite[n] then
      found = found + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return found
end

local function queens(size, row, columns)
  if row > size then return 1 end
  local solutions = 0
  for column = 1, size do
    local free = true
    for above = 1, row - 1 do
      local gap = columns[above] - column
      if gap == 0 or gap == row - above or gap == above - row then free = false break end
    end
    if free then
      columns[row] = column
      solutions = solutions + queens(size, row + 1, columns)
    end
  end
  return solutions
end

local function distance(length)
  local last = {}
  for j = 1, length + 1 do last[j] = j - 1 end
  for i = 1, length do
    local row = { i }
    for j = 1, length do
      local best = last[j] + (i * i % 7 == j * 3 % 5 and 0 or 1)
      if last[j + 1] + 1 < best then best = last[j + 1] + 1 end
      if row[j] + 1 < best then best = row[j] + 1 end
      row[j + 1] = best
    end
    last = row
  end
  return last[length + 1]
end

for _ = 1, tonumber(arg[1]) do
  print(primes(300000), queens(9, 1, {}), distance(600))
end
