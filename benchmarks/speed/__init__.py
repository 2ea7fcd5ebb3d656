"""Time the library and the command: make benchmark [QUICK=1] [DATA=DIRECTORY] [PARTS=…]"""
