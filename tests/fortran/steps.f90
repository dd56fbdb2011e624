! Negative and unknown steps, zero-trip loops, EXIT and CYCLE, and the counter after a loop.
subroutine stride(first, last, step, k, a, h)
  integer :: first, last, step, k, a(20), i
  integer(8) :: h
  do i = first, last, step
    a(i) = a(i) + 60 / k
    if (i < 7) h = h + 1
    h = mod(h * 3 + i, 1000003_8)
  end do
  h = h + i
end subroutine
subroutine search(n, k, a, h)
  integer :: n, k, a(n), i, j
  integer(8) :: h
  rows: do j = n, 1, -2
    do i = 1, n
      if (k == 0) exit rows
      if (a(i) > 100 / k + j) exit
      if (mod(i, 3) == 0) cycle
      h = h + a(i) * (k + 5)
    end do
    h = h + i
  end do rows
  h = h + j
end subroutine
function checksum() bind(c, name="main") result(h)
  integer(8) :: h, m
  integer :: a(20), i, j
  logical :: odd
  h = 0
  do i = 20, 1, -1
    a(i) = i
    h = mod(h * 5 + i, 1000003_8)
  end do
  do i = 19, 2, -3
    a(i) = a(i + 1) + a(i - 1)
  end do
  h = h + i
  odd = .false.
  do m = -5, 17, 4
    odd = .not. odd
    if (odd) h = h * 2 + m
  end do
  h = h + m
  do j = -4, 4
    if (j == 0) cycle
    call stride(10 - 2 * j, 10 + j, j, 7, a, h)
    call stride(10 + j, 10 - j, j, 0, a, h)
  end do
  do j = 1, 12
    do i = j, 3, -1
      h = mod(h * 7 + a(j) - a(i), 1000003_8)
    end do
    h = h + i
  end do
  do i = 2, 20
    a(i) = a(i - 1) + mod(a(i), 5)
  end do
  a(2:20) = a(19:1:-1) + a(4)
  call search(20, 3, a, h)
  call search(20, 0, a, h)
  do concurrent (i = 1:20)
    a(i) = a(i) + i
  end do
  h = h + sum(a) + maxval(a) + count(a > 30)
end function
