sources = files()
headers = files()
