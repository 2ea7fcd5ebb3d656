"""Check the uncertainty against known truths: make calibrate [QUICK=1] [DATA=…] [PARTS=…]"""
