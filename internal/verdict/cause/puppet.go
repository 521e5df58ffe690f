package cause

// CutCallClosed is an error whatever the finish reason, since clients act on a call as soon as its arguments parse.
var CutCallClosed = declare("cut-call-closed", Changed, "When max_tokens cuts a call off, its arguments are closed as if they were whole, with a shortened value.", fixStreamEnd)
