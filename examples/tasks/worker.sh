#!/bin/sh
# A worker for the mission "count", with curl and jq. It counts to the task's "to", one step in 200 ms.
set -u
node=${JMSG_URL:-http://127.0.0.1:7480}

# post URL JSON. It prints nothing after an error.
post() { curl -fsS --max-time 30 -H "Authorization: Bearer ${JMSG_TOKEN:-}" -d "$2" "$1"; }
# field JSON FILTER
field() { printf %s "$1" | jq -r "$2"; }

# count prints the report of the task's end, and fails if a node does not take a report.
count() {
	to=$(field "$task" '.stateParam.to // 100') paused=$(field "$task" .paused) step=0
	while [ "$step" -lt "$to" ]; do
		sleep 0.2
		[ "$paused" = true ] || step=$((step + 1))
		# Each report renews the hold, so they go on during a pause.
		answer=$(post "$progress" "{\"percent\": $((100 * step / to)), \"paused\": $paused}") || return
		case $(field "$answer" 'if .cancelWanted then "cancel" else .pauseWanted end') in
		cancel) echo '{"state": "cancelled"}' && return ;;
		true) paused=true ;;
		false) paused=false ;;
		esac
	done
	echo "{\"result\": {\"counted\": $step}}"
}

while :; do
	task=$(post "$node/v1/tasks/claim" '{"missions": ["count"], "wait": 20, "hold": 5}') || sleep 1
	[ -n "$task" ] || continue
	progress=$(field "$task" .stateCallBack.progressMissionUrl)
	end=$(count) && post "$(field "$task" .stateCallBack.endMissionUrl)" "$end"
done
