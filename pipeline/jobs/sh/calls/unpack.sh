# Takes attempts back, to be resolved again.
lock_for_transfer
make_private "$pp_job/runs"
cd "$pp_job/runs" && unpack_archive
