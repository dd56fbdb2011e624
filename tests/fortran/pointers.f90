! Pointers and targets that do overlap, so that what looks invariant is not.
module pointers
  type node
    integer :: weight
    type(node), pointer :: next
  end type
  integer, target :: shared(12)
contains
  subroutine two_targets(n, a, s)
    integer :: n, i
    integer, target :: a(:), s
    do i = 1, n
      a(i) = a(i) + s * 3
    end do
  end subroutine
  subroutine two_pointers(n, p, q)
    integer :: n, i
    integer, pointer :: p(:), q
    do i = 1, n
      p(i) = p(i) + q / 2
    end do
  end subroutine
  subroutine target_and_global(s)
    integer, target :: s
    integer :: i
    do i = 1, 12
      shared(i) = shared(i) + s
      s = s + 1
    end do
  end subroutine
  subroutine same_pointer(p, q, a)
    integer, pointer :: p, q
    integer, target :: a(:)
    integer :: i
    do i = 1, 11
      p => a(i)
      a(i + 1) = a(i + 1) + q
    end do
  end subroutine
  subroutine maybe(n, a, s, v)
    integer :: n, i, a(n)
    integer, optional :: s, v(:)
    do i = 1, n
      if (present(s)) a(i) = a(i) + 100 / s
      if (present(v)) a(i) = a(i) + v(2) + size(v)
    end do
  end subroutine
end module
function checksum() bind(c, name="main") result(h)
  use pointers
  integer(8) :: h
  integer, target :: a(12), t
  integer, pointer :: p(:), q, last
  type(node), target, save :: nodes(3)
  type(node), pointer :: walk
  integer :: i
  do i = 1, 12
    a(i) = i
    shared(i) = 2 * i
  end do
  call two_targets(12, a, a(5))
  p => a(12:1:-1)
  q => a(7)
  call two_pointers(12, p, q)
  nullify(q)
  call two_pointers(0, p, q)
  call target_and_global(shared(6))
  call same_pointer(q, q, a)
  call maybe(12, a)
  call maybe(12, a, 7, shared)
  t = 1
  q => t
  last => a(1)
  do i = 1, 12
    q = q + last
    last => a(i)
    a(i) = a(i) + t
  end do
  do i = 1, 3
    nodes(i)%weight = i
    nodes(i)%next => nodes(mod(i, 3) + 1)
  end do
  walk => nodes(1)
  do i = 1, 10
    walk%weight = walk%weight + nodes(2)%weight
    walk => walk%next
  end do
  h = t + walk%weight
  do i = 1, 12
    h = mod(h * 31 + a(i) + 7 * shared(i), 1000000007_8)
  end do
end function
