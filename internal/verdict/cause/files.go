package cause

const (
	takeSnapshot = "If the change is intended, run tokenzero snapshot --update."
)

// Stored files that no longer match: case files, snapshots and known-findings files.
var (
	TokenizerDrift          = declare("tokenizer-drift", Changed, "The tokenizer gives other IDs for a case's text than the file holds.", "Use the tokenizer that the file was made with, or pass --retokenize.")
	IDsDoNotSpellCompletion = declare("ids-do-not-spell-completion", Changed, "A case's token IDs do not decode to its completion.", "Record the case again.")
	Modified                = declare("modified", Changed, "The front end no longer does what the snapshot holds.", takeSnapshot)
	Missing                 = declare("missing", Changed, "The snapshot lacks a file or a case.", takeSnapshot)
	Stale                   = declare("stale", Changed, "The snapshot holds a file or a case that no longer exists.", takeSnapshot)
	FailureLocked           = declare("failure-locked", Limit, "The snapshot records that the front end fails on a case.", "Run tokenzero check to see why it fails.")
	StaleEntry              = declare("stale-entry", Changed, "An entry of the known-findings file no longer matches any finding.", "Remove the entry.")
)
