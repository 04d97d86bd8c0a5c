# The host of a Xeon Phi card. Name your own here, or with --set machine=NAME.
machine: phi-host
init:
  - source /opt/intel/bin/compilervars.sh intel64
  - source /opt/intel/vtune_amplifier_xe/amplxe-vars.sh
setup:
  driver: if-needed
  restart-mpss: if-needed
