#pragma once

namespace kernbench::detail {

/// A node of a circular list. It leaves its list when destroyed, so destroying a suspended coroutine is always safe.
class ListNode {
 public:
  ListNode() = default;
  /// A copy starts outside any list. (g++ 12 copies some awaiters before it suspends.)
  ListNode(const ListNode& /*other*/) noexcept {}
  ListNode& operator=(const ListNode&) = delete;
  ~ListNode() { unlink(); }

  [[nodiscard]] bool linked() const { return next_ != nullptr; }

  void unlink() noexcept {
    if (!linked()) return;
    prev_->next_ = next_;
    next_->prev_ = prev_;
    next_ = nullptr;
  }

 private:
  template <class T, class Node>
  friend class IntrusiveList;

  ListNode* next_ = nullptr;
  ListNode* prev_ = nullptr;
};

/// A list of objects that derive from ListNode and live elsewhere. If T has two such bases, `Node` is
/// the one that this list uses.
template <class T, class Node = ListNode>
class IntrusiveList {
 public:
  struct Iterator {
    ListNode* node;

    T& operator*() const { return item_of(*node); }
    void operator++() { node = node->next_; }
    bool operator==(const Iterator&) const = default;
  };

  IntrusiveList() { head_.next_ = head_.prev_ = &head_; }
  IntrusiveList(const IntrusiveList&) = delete;
  IntrusiveList& operator=(const IntrusiveList&) = delete;
  ~IntrusiveList() {
    while (!empty()) head_.next_->unlink();
  }

  [[nodiscard]] bool empty() const { return head_.next_ == &head_; }
  [[nodiscard]] bool has_one() const { return head_.next_ == head_.prev_ && !empty(); }
  [[nodiscard]] T& front() const { return item_of(*head_.next_); }
  [[nodiscard]] T& back() const { return item_of(*head_.prev_); }
  [[nodiscard]] Iterator begin() const { return {head_.next_}; }
  [[nodiscard]] Iterator end() const { return {head_.prev_->next_}; }

  void push_front(Node& item) { link(head_, item, *head_.next_); }
  void push_back(Node& item) { link(*head_.prev_, item, head_); }

  /// Keeps a sorted list sorted: `item` goes after the last element that it is not `before`.
  template <class Before>
  void insert_sorted(T& item, Before before) {
    ListNode* place = head_.prev_;
    while (place != &head_ && before(item, item_of(*place))) place = place->prev_;
    link(*place, item, *place->next_);
  }

  T& pop_front() {
    ListNode& node = *head_.next_;
    ListNode& next = *node.next_;
    head_.next_ = &next;
    next.prev_ = &head_;
    node.next_ = nullptr;
    return item_of(node);
  }

  /// Moves everything from `other`, which is not empty, to the end of this list.
  void splice(IntrusiveList& other) {
    other.head_.next_->prev_ = head_.prev_;
    head_.prev_->next_ = other.head_.next_;
    head_.prev_ = other.head_.prev_;
    head_.prev_->next_ = &head_;
    other.head_.next_ = other.head_.prev_ = &other.head_;
  }

 private:
  static T& item_of(ListNode& node) { return static_cast<T&>(static_cast<Node&>(node)); }

  // In this order, g++ cannot merge the node's two stores into a vector store, which the next load would wait for.
  static void link(ListNode& before, ListNode& node, ListNode& after) {
    node.next_ = &after;
    before.next_ = &node;
    node.prev_ = &before;
    after.prev_ = &node;
  }

  ListNode head_;
};

}  // namespace kernbench::detail
