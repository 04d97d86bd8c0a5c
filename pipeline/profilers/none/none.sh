# It calls hold_program, release_program from program.sh.

probe_profiler() {
    :
}

prepare_profiler() {
    :
}

profile_program() {
    hold_program
    release_program
}
