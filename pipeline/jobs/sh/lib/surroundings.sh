# Describes what is known to affect performance.
: "${pp_find_secrets-}" # Inputs from lib/.

describe_machine() {
    pp_say "architecture $(uname -m)"
    pp_say "kernel $(uname -r)"
    pp_say "hostname $(uname -n)"
    awk -F '[ \t]*:[ \t]*' '
        $1 == "model name" { cpu = $2 }
        $1 == "processor" { cores++ }
        $1 == "MemTotal" { print "memory " $2 }
        END { if (cpu) print "cpu " cpu; print "cores " cores }' /proc/cpuinfo /proc/meminfo
    sed -n 's/^PRETTY_NAME="\{0,1\}\([^"]*\).*/distribution \1/p' /etc/os-release 2>/dev/null
    for pp_file in governor:/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor smt:/sys/devices/system/cpu/smt/control \
        no_turbo:/sys/devices/system/cpu/intel_pstate/no_turbo huge_pages:/sys/kernel/mm/transparent_hugepage/enabled \
        perf_event_paranoid:/proc/sys/kernel/perf_event_paranoid; do
        { read -r pp_text <"${pp_file#*:}"; } 2>/dev/null && pp_say "${pp_file%%:*} $pp_text"
    done | awk '{ gsub("_", "-", $1); print }'
    sed -n 's/^Cpus_allowed_list:./affinity /p' /proc/self/status
    awk -F '  +' '/^Max (stack size|open files|locked memory|address space)/ {
        gsub(" ", "-", $1); print "limit" substr($1, 4) " " $2 }' /proc/self/limits
}

# Any other variable may be a secret, so only its name is kept.
describe_environment() {
    awk "$pp_find_secrets"'
    BEGIN {
        known = "^(OMP|GOMP|KMP|MKL|OPENBLAS|BLIS|NUMEXPR|MALLOC|I_MPI|OMPI_MCA|MPICH|UCX|FI|MIC|TBB|RAYON|NUMBA|JULIA|LC)_"
        known = known "|_NUM_THREADS$|^(JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|JDK_JAVA_OPTIONS|NODE_(OPTIONS|ENV)|GODEBUG|GOMEMLIMIT)$"
        known = known "|^(PATH|LD_(LIBRARY_PATH|PRELOAD|BIND_NOW)|GLIBC_TUNABLES|LANG|LOADEDMODULES|VIRTUAL_ENV"
        known = known "|CONDA_PREFIX|CUDA_VISIBLE_DEVICES|GOMAXPROCS|GOGC)$"
        known = known "|^PYTHON(PATH|OPTIMIZE|MALLOC|HASHSEED|_GIL|_JIT|HOME|DEVMODE|TRACEMALLOC)$"
        passing = "^(_|PWD|OLDPWD|SHLVL|TERM.*|PERFPLAN_.*|SSH_.*|XDG_SESSION.*|SLURM.*|PBS_.*|LS[BF]_.*|AWK.*)$"
        for (name in ENVIRON)
            if (name ~ known && !find_secrets(name, ENVIRON[name]) && ENVIRON[name] !~ /\n/)
                print "environment " name " " ENVIRON[name]
            else if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/ && name !~ passing)
                print "environment " name " (set)"
    }'
}

# Prints "inherited NAME HASH" for each variable. The hash notices a change, and is too short to give a secret away.
hash_environment() {
    awk 'BEGIN {
        for (i = 1; i < 128; i++) code[sprintf("%c", i)] = i
        for (name in ENVIRON) {
            if (name !~ /^[A-Za-z_][A-Za-z0-9_]*$/) continue
            hash = 1
            for (i = length(ENVIRON[name]); i; i--) hash = (hash * 257 + code[substr(ENVIRON[name], i, 1)]) % 65521
            print "inherited " name " " hash
        }
    }'
}
