# Looks at what a case needs, without running it.
. "${0%/*}/task.sh"

note_scratch() {
    pp_scratch=$(print_scratch) || return
    [ -n "$pp_scratch" ] || if [ -d "${HOME-}" ] && [ -w "$HOME" ]; then
        pp_scratch=${XDG_CACHE_HOME:-$HOME/.cache}/perfplan
    else
        pp_scratch=${pp_dir%/*}/scratch
    fi
    pp_scratch=$(list_paths "$pp_scratch")
    pp_note "scratch $pp_scratch"
    while [ ! -e "${pp_scratch:-/}" ]; do pp_scratch=${pp_scratch%/*}; done
    { [ -d "$pp_scratch/" ] && [ -w "$pp_scratch/" ]; } || pp_note "unwritable ${pp_scratch:-/}"
    ! disk_is_full "$pp_scratch/" || pp_note full
}

note_program() {
    pp_program=$(set_environment; list_program)
    [ -f "$pp_program" ] || return 0
    pp_note "program $pp_program"
    [ -x "$pp_program" ] || pp_note not-executable
    head -c 100 "$pp_program" | head -n 1 | grep -q '^#!.*python' && pp_note python-script
}

pp_note "phase folder"
# Before staging there is no work folder to start in.
enter_base 2>/dev/null || { [ -n "$pp_has_files" ] && cd "$pp_dir/empty"; } || enter_base || exit
[ -z "$pp_init" ] || (note_scratch) 2>/dev/null
pp_note "phase init"
. "$pp_bin/init.sh"
pp_note "phase variables"
note_scratch || exit
for pp_candidate in $pp_profiler; do
    (
        . "$pp_bin/$pp_candidate.sh"
        if pp_text=$(probe_profiler 2>&1); then pp_works=works; else pp_works=lacks; fi
        pp_note "$pp_works $pp_candidate ${pp_text%%"$pp_newline"*}"
    )
done
(set_environment && require_variables) || exit
pp_note "phase workdir"
enter_workdir || exit
note_program
(set_environment; list_declared) | while IFS= read -r pp_path; do
    if [ -e "$pp_path" ] && digest_path "$pp_path"; then
        pp_note "declared $pp_digest $pp_path"
    else
        pp_note "missing $pp_path"
    fi
done
pp_note "phase done"
