package cause

const takeSnapshot = "If the change is intended, run tokenzero snapshot --update."

// Stored files that no longer match: case files, snapshots and known-findings files.
var (
	TokenizerDrift = Declare(Cause{
		Name: "tokenizer-drift", Impact: Changed,
		Summary: "A case's token IDs and its text do not match under this tokenizer.",
		Remedy:  "Use the tokenizer that the file was made with, pass --retokenize, or record the case again.",
	})
	Modified = Declare(Cause{
		Name: "modified", Impact: Changed,
		Summary: "The front end no longer does what the snapshot holds.",
		Remedy:  takeSnapshot,
	})
	Missing = Declare(Cause{
		Name: "missing", Impact: Changed,
		Summary: "The folder has no snapshot of this model.",
		Remedy:  takeSnapshot,
	})
	Stale = Declare(Cause{
		Name: "stale", Impact: Changed,
		Summary: "The snapshot holds a file or a case that no longer exists.",
		Remedy:  takeSnapshot,
	})
	ChangeLocked = Declare(Cause{
		Name: "change-locked", Impact: Limit,
		Summary: "The update locks a change in what the client gets.",
		Remedy:  "Review the change, and commit the snapshot if it is meant.",
	})
	FailureLocked = Declare(Cause{
		Name: "failure-locked", Impact: Limit,
		Summary: "The snapshot locks a wrong result, so later runs will expect it.",
		Remedy:  "Fix the front end, and update again. tokenzero check shows more of each fault.",
	})
	StaleEntry = Declare(Cause{
		Name: "stale-entry", Impact: Changed,
		Summary: "An entry of the known-findings file no longer matches any finding.",
		Remedy:  "Remove the entry.",
	})
)
