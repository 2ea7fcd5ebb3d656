"""Rerun the papers' studies: make reproduce [QUICK=1] [DATA=DIRECTORY] [PARTS=…]"""
