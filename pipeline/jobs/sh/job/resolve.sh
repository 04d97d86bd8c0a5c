# Turns raw data into names, here, where the binaries are.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
command -v export_profile >/dev/null || exit 0
rm -f "$pp_dir/binary-changed"

while read -r pp_key pp_value; do
    [ "$pp_key" != program ] || pp_program=$pp_value
done <"$pp_dir/facts"
[ -n "${pp_program-}" ] || exit 0
while read -r _ _ pp_measured pp_path; do
    [ "$pp_path" = "$pp_program" ] || continue
    digest_path "$pp_path" && [ "$pp_digest" = "$pp_measured" ] && break
    pp_say "$pp_path" >"$pp_dir/binary-changed"
    exit 1
done <"$pp_dir/inputs"

enter_base || exit
. "$pp_bin/init.sh"
enter_workdir || exit
export_profile 2>"$pp_dir/export.log"
