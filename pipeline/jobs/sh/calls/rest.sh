# rest FILE BYTES: sends the part of a file that an interrupted transfer had not sent yet.
: "${pp_job-}" # Inputs from the controller.
lock_for_transfer
tail -c "+$(($2 + 1))" "$pp_job/runs/$1"
