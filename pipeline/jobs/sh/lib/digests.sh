# Hashes the files that a run reads. A version of a file is hashed once, and known again by its signature.
# It calls sign_remote_path, digest_remote_path from the target's profiler.
: "${pp_job-}" "${pp_newline-}" # Inputs from the controller and lib/.

# list_folder FOLDER COMMAND...: what the command says of each file. Links are followed, and results left out.
list_folder() (
    cd "$1" && shift || exit
    find_outside_results -type f -exec "$@" {} + | LC_ALL=C sort
)

# It changes IFS, so it belongs in a subshell.
find_outside_results() {
    set -f
    IFS=$pp_newline
    for pp_result in $(list_results | sed 's/[][*?\\]/\\&/g'); do set -- -path "$pp_result" -prune -o "$@"; done
    find_in_folder "$@"
}

find_in_folder() {
    find -L . -name .git -prune -o -name __pycache__ -prune -o -name .perfplan -prune -o "$@"
}

# The results of perfplan below the current folder, known by the two files that each holds.
list_results() {
    find_in_folder -path './*/record.json' -type f -print 2>/dev/null | while IFS= read -r pp_record; do
        [ ! -f "${pp_record%/*}/experiment.yaml" ] || pp_say "${pp_record%/*}"
    done
}

# A path on a target is written NAME:/path. The target's profiler gives the functions that read it.
is_remote() {
    case $1 in [!/]*:/*) command -v sign_remote_path >/dev/null ;; *) return 1 ;; esac
}

# Sets pp_signature, which changes whenever the file is written.
sign_path() {
    if is_remote "$1"; then
        pp_signature=$(sign_remote_path "$1")
    elif [ ! -e "$1" ]; then
        return 1
    elif [ ! -f "$1" ] && [ ! -d "$1" ]; then
        # A FIFO or a device has no contents to hash.
        pp_signature=special
    elif [ -d "$1" ]; then
        pp_signature=$(list_folder "$1" stat -L -c '%n %i %s %y' | sha256sum)
        pp_signature=${pp_signature%% *}
    else
        pp_signature=$(TZ=UTC0 stat -L -c '%d-%i-%s-%z' "$1") || return
        pp_signature=${pp_signature% *}
        pp_signature=${pp_signature% *}-${pp_signature#* }
    fi
}

# Sets pp_signature and pp_digest.
digest_path() {
    pp_digest=
    sign_path "$1" || return
    { read -r pp_digest <"$pp_job/digests/$pp_signature"; } 2>/dev/null && return
    if is_remote "$1"; then
        pp_digest=$(digest_remote_path "$1") || return
    elif [ "$pp_signature" = special ]; then
        pp_digest=special
    elif [ -d "$1" ]; then
        pp_digest=$(list_folder "$1" sha256sum | sha256sum)
    else
        pp_digest=$(sha256sum <"$1") || return
    fi
    pp_digest=${pp_digest%% *}
    { pp_say "$pp_digest" >"$pp_job/digests/$pp_signature"; } 2>/dev/null
    return 0
}

# describe_paths LABEL: "LABEL SIGNATURE DIGEST PATH" for each path on standard input.
describe_paths() {
    while IFS= read -r pp_path; do
        digest_path "$pp_path" && pp_say "$1 $pp_signature $pp_digest $pp_path"
    done
    return 0
}

list_paths() {
    for pp_path; do
        case $pp_path in
            *"$pp_newline"*) ;;
            /*) pp_say "$pp_path" ;;
            *) pp_say "$PWD/${pp_path#./}" ;;
        esac
    done
}

# The arguments that name a file, alone or as in --input=FILE.
list_named_files() {
    for pp_argument; do
        [ -f "$pp_argument" ] || pp_argument=${pp_argument#*=}
        [ ! -f "$pp_argument" ] || list_paths "$pp_argument"
    done
}
