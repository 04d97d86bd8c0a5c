description: Where does the solver spend its time, without the set-up?
command: python3 heat.py
region: solve
repeat: 3
