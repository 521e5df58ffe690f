package cause

// TriggerHoldsName is a fault of a structural tag's trigger.
var TriggerHoldsName = declare("trigger-holds-name", Unenforced,
	"The grammar starts only after a declared tool's name, so the model can call any other name unconstrained.",
	"End the grammar's trigger before the tool's name.")
