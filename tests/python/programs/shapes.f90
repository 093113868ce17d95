! As shapes.c, in Fortran.
program shapes
  implicit none
  integer :: runs(-500:499), i, last, round, rounds
  integer(8) :: wide, total
  character(20) :: word

  rounds = 1
  call get_command_argument(1, word)
  if (word /= '') read (word, *) rounds
  do round = 1, rounds
    runs = 0
    !$omp parallel do schedule(runtime) lastprivate(last) ! negative 1 1000 yes
    do i = -500, 499
      call visit(i)
      last = i
    end do
    if (any(runs /= 1) .or. last /= 499) error stop 3
    total = 0
    !$omp parallel do schedule(guided, 2) reduction(+:total) ! descending 1 334 yes
    do wide = 499, -500, -3
      call visit(int(wide))
      total = total + wide
    end do
    if (any(runs(499:-500:-3) /= 2) .or. sum(runs) /= 1334 .or. total /= -167) error stop 3
    !$omp parallel do schedule(dynamic) ! empty 1 0 yes
    do i = round, 0
      error stop 3
    end do
  end do
  print '(a)', 'all correct'
contains
  subroutine visit(at)
    integer, intent(in) :: at
    integer, volatile :: turn
    !$omp atomic
    runs(at) = runs(at) + 1
    do turn = -500, at
    end do
  end subroutine
end program
