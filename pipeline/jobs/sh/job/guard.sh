# Outlives the job, however that ends, to end what it had started. It shares the job's lock until then.
. "${0%/*}/lib.sh"
pp_ticket=$2
trap : HUP TERM
cat
interrupt_run
end_tree "$1"
restore_sysctl
scan_files
release_lock
