# Tells a job that awaits the judgement of a run that it may go on.
: "${pp_job-}" # Inputs from the controller.
: >"$pp_job/tasks/judged"
