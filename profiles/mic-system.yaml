description: What is the whole card busy with?
extends: machines/phi-host.yaml
target: mic-native:0
analysis: advanced-hotspots
attach: system
duration: 10s
