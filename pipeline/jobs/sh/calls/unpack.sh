# Takes attempts back, to be resolved again.
: "${pp_job-}" # Inputs from the controller.
lock_for_transfer
make_private "$pp_job/runs"
cd "$pp_job/runs" && unpack_archive
