# Fills a work folder and builds there.
. "${0%/*}/task.sh"
mkdir -p "$pp_site/work" && rm -f "$pp_work.stamp" && copy_files && enter_base || exit
. "$pp_bin/init.sh"
[ -d "$pp_work" ] || enter_workdir || exit
(set -e; eval "$pp_build")
pp_status=$?
[ $pp_status = 0 ] || pp_fail "The build ended with status $pp_status."
pp_say "$pp_stamp" >"$pp_work.stamp"
[ -z "$pp_card" ] || stage_on_card || { rm "$pp_work.stamp" && exit 1; }
