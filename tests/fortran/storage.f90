! Names that share storage: EQUIVALENCE, COMMON, host association, ASSOCIATE and C pointers.
subroutine bump(i)
  integer :: i, total, rest(4)
  common /block/ total, rest
  total = total + i
end subroutine
subroutine host(n, a, h)
  integer :: n, a(n), i, k
  integer(8) :: h
  k = 1
  do i = 1, n
    a(i) = a(i) + k * 2
    call inner
    h = h + a(1)
  end do
contains
  subroutine inner
    integer :: j
    do j = 1, 3
      k = k + 1
      a(1) = a(1) + k
    end do
  end subroutine
end subroutine
function checksum() bind(c, name="main") result(h)
  use iso_c_binding
  integer(8) :: h
  integer :: e(12), fifth, whole(5), third, i, a(12)
  integer, target :: plain
  integer, pointer :: seen
  integer(2) :: halves(24)
  integer, volatile :: v
  equivalence (e(5), fifth), (e, halves), (whole(3), third)
  common /block/ whole
  h = 0
  do i = 1, 12
    e(i) = i
    a(i) = i
  end do
  do i = 1, 12
    e(i) = e(i) + fifth * 2
    fifth = fifth + 1
    h = h + halves(9)
  end do
  do i = 1, 5
    whole(i) = i + third
    call bump(i)
    h = h * 3 + whole(1) + third
  end do
  call host(12, a, h)
  associate (s => a(4))
    do i = 1, 12
      a(i) = a(i) + s
    end do
  end associate
  plain = 3
  call c_f_pointer(c_loc(plain), seen)
  v = 2
  do i = 1, 12
    seen = seen + v
    v = v + 1
    h = mod(h * 31 + e(i) + a(i) + plain, 1000000007_8)
  end do
end function
