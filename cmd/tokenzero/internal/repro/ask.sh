#!/bin/sh
# Sends request.json to the server; README.md says how to start that.
# Exits with 1 while the fault is there, with 0 once it is gone, and with 2 if it cannot tell.

url='' route='' also='' tool=''

cd "$(dirname "$0")" || exit 2
export LC_ALL=C

call() {
	curl -sS --max-time 120 ${TOKENZERO_API_KEY:+-H "Authorization: Bearer $TOKENZERO_API_KEY"} "$@"
}

# strings_of KEY prints each string under that key in the JSON on stdin, a line each.
strings_of() {
	grep -oE "\"$1\": ?\"([^\"\\\\]|\\\\.)*\"" | sed 's/^[^:]*: *"//; s/"$//'
}

post() {
	sed "s|\"model\":\"MODEL\"|\"model\":\"$model\"|g" "$1" |
		call "$url$route" -H 'Content-Type: application/json' --data-binary @- -w '\nHTTP %{http_code}\n' |
		sed 's/"__verbose".*//'
}

show() {
	[ -z "$2" ] || printf '%s: %s\n' "$1" "$2"
}

answer() {
	printf '%s\n' "$reply"
}

# The summary joins the pieces of a stream, and leaves out what changes from run to run, such as IDs and times.
summary() {
	answer | tail -n 1
	for key in reasoning reasoning_content content text delta name arguments finish_reason prompt structural_tag; do
		show "$key" "$(answer | strings_of "$key" | tr -d '\n')"
	done
	case $also in
	prompt) show tokens "$(answer | grep -oE '"token_ids": ?\[[0-9, ]*|"(prompt|input)_tokens": ?[0-9]+' | sort -u)" ;;
	tokens) show 'the model wrote' "$wrote" ;;
	shape)
		show events "$(answer | strings_of '(type|status)' | uniq | tr '\n' ' ')"
		show keys "$(answer | grep -oE '"[a-z_]*(index|id|number|reason)":' | sort -u | tr -d '\n')"
		;;
	esac
}

if ! models=$(call "$url/v1/models"); then
	echo "No server answers at $url. Start it as README.md says, or set TOKENZERO_URL." >&2
	exit 2
fi
model=$(printf '%s\n' "$models" | strings_of id | head -n 1 | sed 's/[|&]/\\&/g')
wrote=
if [ -f proof.json ] && { [ "$1" != record ] || [ "$also" = tokens ]; }; then
	# Each token comes twice: as itself, and as the first of its top_logprobs.
	wrote=$(post proof.json | strings_of token | sed -n 'p;n' | tr -d '\n')
fi
reply=$(post request.json)
now=$(summary)
if [ "$1" = record ]; then
	printf '%s\n' "$now"
	exit 0
fi

[ "$also" = tokens ] || show 'By its logprobs, the model wrote' "$wrote"
printf '%s\n' "$now"
failed=
if [ "$(answer | tail -n 1)" != 'HTTP 200' ] || answer | grep -qE '"error": ?[{"]'; then
	failed=yes
	answer | tail -n 4
fi
if [ "$also" = failure ] && [ -n "$failed" ]; then
	case $(answer | tail -n 1) in 'HTTP 40'[134]) exit 2 ;; esac
	echo 'FAIL: the request still fails.'
	exit 1
elif [ "$also" != failure ] && [ "$now" = "$(cat actual.txt)" ]; then
	echo 'FAIL: the answer is still the one in actual.txt.'
	exit 1
elif [ -n "$failed" ] || { [ -n "$tool" ] && ! answer | strings_of name | grep -qxF -e "$tool"; }; then
	echo 'The answer is neither the faulty nor the expected one. Does the server run the puppet?'
	exit 2
fi
echo 'The faulty answer is gone. Compare the new one with expected.txt.'
