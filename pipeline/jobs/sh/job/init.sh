# Runs the user's `init` in the calling shell, and ends that at the first line that fails.
# Sourced at the top level, since a function would keep what the lines declare to itself.
if [ -n "$pp_init" ]; then
    case $pp_init in
        *module*)
            # `module` is a function of login shells.
            for pp_file in /etc/profile.d/*lmod.sh /etc/profile.d/modules.sh; do
                command -v module >/dev/null || [ ! -r "$pp_file" ] || . "$pp_file"
            done
            ;;
    esac
    pp_base=$PWD
    # shellcheck disable=SC3028,SC3047
    if [ -n "${BASH_VERSION-}" ]; then
        # Unlike `set -e`, this leaves sourced scripts alone, and few of them are written for it.
        pp_source=${BASH_SOURCE-}
        trap 'pp_status=$?; [ "${BASH_SOURCE-}" != "$pp_source" ] || exit $pp_status' ERR
        eval "$pp_init$pp_newline:"
        trap - ERR
    else
        set -e
        eval "$pp_init$pp_newline:"
    fi
    set +efu
    unset IFS
    cd "$pp_base" || exit
fi
