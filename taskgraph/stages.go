package taskgraph

// ParallelClassifier groups tasks that can run at the same time.
type ParallelClassifier struct{}

// Stages returns task ids by stage, each stage in task order. A task is in
// stage 0 with no dependency, else one past its latest dependency.
func (ParallelClassifier) Stages(g *Graph) ([][]string, error) {
	valid, problems := validate(g)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	order, _ := valid.deps.order()
	var stages [][]string
	for _, members := range valid.deps.stages(order) {
		ids := make([]string, len(members))
		for n, i := range members {
			ids[n] = g.Tasks[i].ID
		}
		stages = append(stages, ids)
	}
	return stages, nil
}

func (e edges) stages(order []int) [][]int {
	stageOf := make([]int, len(e))
	count := 0
	for _, i := range order {
		for _, dep := range e[i] {
			stageOf[i] = max(stageOf[i], stageOf[dep]+1)
		}
		count = max(count, stageOf[i]+1)
	}
	stages := make([][]int, count)
	for i, stage := range stageOf {
		stages[stage] = append(stages[stage], i)
	}
	return stages
}
