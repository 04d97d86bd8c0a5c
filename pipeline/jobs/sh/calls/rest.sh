# rest FILE BYTES: what a cut transfer had not sent yet.
lock_for_transfer
tail -c "+$(($2 + 1))" "$pp_job/runs/$1"
