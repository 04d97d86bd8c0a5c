# Tells the job to measure nothing after the run that is under way.
: "${pp_job-}" # Inputs from the controller.
[ ! -d "$pp_job" ] || : >"$pp_job/halted"
