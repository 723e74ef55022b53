sources = files()
headers = files('ccl.hpp', 'group.hpp', 'layout.hpp', 'merge.hpp', 'settings.hpp', 'state.hpp', 'wiring.hpp')
