# The job measures nothing after the run that is under way.
[ ! -d "$pp_job" ] || : >"$pp_job/halted"
