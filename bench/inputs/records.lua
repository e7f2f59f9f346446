-- Builds records with string keys, links them at random, walks the links and drops half of them.
math.randomseed(1)
local total = 0
for round = 1, tonumber(arg[1]) do
  local by_name, all = {}, {}
  for n = 1, 300000 do
    local record = { name = "user" .. n * 7919 % 1000003, score = n % 97, tags = { n, round } }
    by_name[record.name], all[n] = record, record
  end
  for _, record in ipairs(all) do record.friend = all[math.random(#all)] end
  for _ = 1, 4 do
    for _, record in pairs(by_name) do
      total = total + record.friend.friend.score + #by_name[record.friend.name].tags
    end
  end
  for n = 1, #all, 2 do by_name[all[n].name] = nil end
end
print(total)
