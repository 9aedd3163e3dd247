SELECT estimate_pi(id * 1000, 1000) AS pi FROM range(1000)
