package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

var tasksDesc = describe("tasks", "Tasks in a state, finished ones for as long as they are kept.", "mission", "state")

var taskStates = []model.TaskState{model.TaskQueued, model.TaskRunning, model.TaskPaused, model.TaskSucceeded, model.TaskFailed, model.TaskCancelled}

// collectTasks names only the missions with the most tasks, since any sender can make up more. The rest share an empty name.
func (l Levels) collectTasks(to scrape) {
	totals := map[string]int64{}
	for _, count := range l.Tasks {
		totals[count.Mission] += count.Count
	}
	missions := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	series := map[string]map[model.TaskState]int64{}
	for _, mission := range missions[:min(len(missions), detailedRows)] {
		series[mission] = map[model.TaskState]int64{}
	}
	if len(missions) > detailedRows {
		series[""] = map[model.TaskState]int64{}
	}
	for _, count := range l.Tasks {
		if series[count.Mission] == nil {
			count.Mission = ""
		}
		series[count.Mission][count.State] += count.Count
	}
	for mission, counts := range series {
		for _, state := range taskStates {
			gauge(to, tasksDesc, counts[state], mission, string(state))
		}
	}
}
