"""The two papers' methods, their baselines and the door's own, behind one interface.

T is Soltanpour's thesis (2018), and S is Huang's slides (LIRIS). `catalogue.py` lists them all.
"""
