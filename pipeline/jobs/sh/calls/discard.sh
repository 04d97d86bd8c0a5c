# Removes the attempts that list_attempts names, and the result's folder once it holds no others.
# With the argument "all", the experiment's files and work folders go too.
job_is_alive && exit 0
if cd "$pp_job/runs" 2>/dev/null; then
    list_attempts | xargs rm -rf
    rmdir ./* 2>/dev/null
    cd / && rmdir "$pp_job/runs" 2>/dev/null && rm -rf "$pp_job"
fi
if [ "${1-}" = all ]; then
    pp_needed=
    for pp_other in "$pp_site"/result-*; do
        [ ! -d "$pp_other" ] || pp_needed=yes
    done
    [ -n "$pp_needed" ] || rm -rf "$pp_site"
fi
rmdir "$pp_site" 2>/dev/null
exit 0
