-- Argo CD runs this without Lua's string library.
local status, generation = obj.status or {}, obj.metadata.generation or 0
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function holds(type)
  return conditions[type] ~= nil and conditions[type].status == "True"
end

local function verdict(health, condition)
  local parts = {}
  for _, part in ipairs({condition.reason or "", condition.message or ""}) do
    if part ~= "" then table.insert(parts, part) end
  end
  return {status = health, message = table.concat(parts, ": ")}
end

local ready = conditions["Ready"] or conditions["ACK.ResourceSynced"]
if holds("Paused") then return verdict("Suspended", conditions["Paused"]) end
-- In the conditions of the AWS kinds the reason is a sentence, so the annotation has to tell.
local annotated = ((obj.metadata.annotations or {})["tenure.dev/paused"] or "false") ~= "false"
if ready and (ready.reason == "Paused" or (annotated and ready.status ~= "True")) then
  return verdict("Suspended", ready)
end

local observed = (ready and ready.observedGeneration) or status.observedGeneration
if obj.status == nil or (observed ~= nil and observed < generation) then
  return {status = "Progressing", message = "the controller has not seen this version of the object yet"}
end
for _, type in ipairs({"ACK.Terminal", "ACK.Recoverable"}) do
  if holds(type) then return verdict("Degraded", conditions[type]) end
end
if ready and ready.status ~= "True" then
  local needs_a_person = failures[ready.reason or ""] or ready.reason == "DeletionProtected"
  return verdict(needs_a_person and "Degraded" or "Progressing", ready)
end
if (status.errorMessage or "") ~= "" then return {status = "Degraded", message = status.errorMessage} end
if obj.metadata.deletionTimestamp ~= nil then return {status = "Progressing", message = "it is being deleted"} end
if ready == nil and sign ~= nil and not status[sign] then
  return {status = "Progressing", message = "the controller has not reported it ready yet"}
end
return verdict("Healthy", {message = ready and ready.message})
