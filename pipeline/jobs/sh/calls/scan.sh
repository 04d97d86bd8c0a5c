# Notes the files that a run has written, for each task of Slurm whose node died before it could.
: "${pp_job-}" "${pp_task_dir-}" # Inputs from the controller and lib/.
for pp_file in "$pp_job"/batch/*/unscanned; do
    pp_task_dir=${pp_file%/*}
    scan_files
done
