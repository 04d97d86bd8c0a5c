# For a task that starts in the user's environment: takes back the names that our scripts rely on.
case $(export -p) in
    *" pp_"*)
        # shellcheck disable=SC2046 # a list of names
        unset $(PATH=$PERFPLAN_PATH awk 'BEGIN { for (name in ENVIRON) if (name ~ /^pp_[A-Za-z0-9_]*$/) print name }')
        ;;
esac
pp_own_path=$PERFPLAN_PATH pp_user_path=$PATH pp_base=${PERFPLAN_BASE-} pp_phase_alarm=${PERFPLAN_ALARM-}
unset PERFPLAN_PATH PERFPLAN_BASE PERFPLAN_ALARM IFS TMOUT
[ -n "${PERFPLAN_TASK-}" ] || unset PERFPLAN_TASK
[ -n "${PERFPLAN_RUNTIME_DIR-}" ] || unset PERFPLAN_RUNTIME_DIR

# Profilers and launchers are found on the user's PATH first. The basic tools are those that the job began with.
if [ "$PATH" != "$pp_own_path" ]; then
    export PATH="$PATH:$pp_own_path"
    # shellcheck disable=SC3044
    [ -z "${BASH_VERSION-}" ] || shopt -s expand_aliases
    for pp_tool in awk cat cut date grep head mkdir mkfifo mv rm sed seq sha256sum sleep sort stat tail tee tr; do
        # shellcheck disable=SC2139
        alias "$pp_tool=PATH=\$pp_own_path $pp_tool"
    done
fi
