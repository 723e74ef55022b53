sources = files()
headers = files(
  'composite.hpp', 'epilogue.hpp', 'kernel_body.hpp', 'operand.hpp', 'pending.hpp', 'scopes.hpp', 'tensor_ref.hpp',
  'tile.hpp', 'tl_context.hpp', 'viewable.hpp',
)
